//! `ymem serve` under the Windows service manager.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::Notify;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult, ServiceStatusHandle};
use ymem_model::DescribeClients;

use crate::args::Serve;
use crate::program::{FAILED, Outcome};

const NAME: &str = "ymem";

static HANDLE: OnceLock<ServiceStatusHandle> = OnceLock::new();
static REGISTERED: Notify = Notify::const_new();
static STOP: Notify = Notify::const_new();

pub async fn run(config: Option<&Path>, args: &Serve, describe_clients: DescribeClients) -> Outcome {
    tokio::select! {
        ended = tokio::task::spawn_blocking(|| windows_service::service_dispatcher::start(NAME, register)) => {
            ended?.context("only the service manager can start ymem this way")?;
        }
        () = REGISTERED.notified() => {}
    }
    report(ServiceState::Running, ServiceExitCode::NO_ERROR);
    let outcome = crate::serve::http(config, args, describe_clients, STOP.notified()).await;
    report(
        ServiceState::Stopped,
        if outcome.is_ok() { ServiceExitCode::NO_ERROR } else { ServiceExitCode::ServiceSpecific(FAILED.into()) },
    );
    outcome
}

/// The service's entry point. Its arguments are not needed, and the service runs on after it returns.
extern "system" fn register(_: u32, _: *mut *mut u16) {
    let handle = service_control_handler::register(NAME, |control| match control {
        ServiceControl::Stop | ServiceControl::Shutdown => {
            STOP.notify_one();
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    });
    let _ = handle.map(|handle| HANDLE.set(handle));
    REGISTERED.notify_one();
}

fn report(current_state: ServiceState, exit_code: ServiceExitCode) {
    let status = ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state,
        controls_accepted: ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN,
        exit_code,
        checkpoint: 0,
        wait_hint: Duration::ZERO,
        process_id: None,
    };
    let _ = HANDLE.get().map(|handle| handle.set_service_status(status));
}
