//! One call of a tool, as its handler gets it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ymem_auth::Caller;
use ymem_memory::{MemoryView, memory_view};
use ymem_model::Result;
use ymem_service::Service;

use crate::arguments::Arguments;
use crate::render;
use crate::reply::Reply;

pub(crate) struct Call<'a> {
    pub service: &'a Service,
    pub caller: &'a Caller,
    pub arguments: Arguments,
}

impl Call<'_> {
    /// Runs a use case with the call's arguments.
    pub fn run<A: DeserializeOwned, T>(&mut self, use_case: fn(&Service, &Caller, A) -> Result<T>) -> Result<T> {
        use_case(self.service, self.caller, self.arguments.parse()?)
    }

    /// As `run`, in the memory source that the arguments name.
    pub fn run_in_memory<A: DeserializeOwned, T>(
        &mut self,
        use_case: fn(&MemoryView<'_>, A) -> Result<T>,
    ) -> Result<T> {
        let memory = memory_view(self.service, self.caller, self.arguments.text("source"))?;
        use_case(&memory, self.arguments.parse()?).map_err(|refusal| memory.with_progress(refusal))
    }

    /// The reply for a result that has no text form of its own: a line for each field.
    /// If the result has notices, it gains one for each unknown argument.
    pub fn fields(&self, result: impl Serialize) -> Reply {
        let mut fields = json!(result);
        if let Some(Value::Array(notices)) = fields.get_mut("notices") {
            notices.extend(self.arguments.unknown.iter().map(|notice| json!(notice.to_string())));
        }
        if let Some(Value::Array(details)) = fields.get_mut("notice_details") {
            details.extend(self.arguments.unknown.iter().map(|notice| json!(notice)));
        }
        Reply::new(fields, render::fields)
    }
}
