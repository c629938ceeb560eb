//! Reading the audit log.

use ymem_auth::{Caller, Rank};
use ymem_model::{AuditArgs, Audited, Result};

use crate::Service;

pub fn audit_log(service: &Service, caller: &Caller, args: AuditArgs) -> Result<Audited> {
    caller.require(Rank::Operator)?;
    service.audit_log.list(&service.config().audit, &service.gate(caller), &args)
}
