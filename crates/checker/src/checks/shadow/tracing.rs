//! The log of one recording's pending executions.

use std::sync::{Arc, OnceLock};

use spv_instrument_runtime::{Recording, Runtime};

use super::{
    Script, Shadow,
    logs::Loan,
    resolve,
    script::{Loss, Touched},
};
use crate::state::{Log, State};

/// A command buffer that is always pending would hold up the judging of all others.
const MOST_TOGETHER: usize = 16;

/// Executions that are pending together cannot be told apart, so they are read together.
pub struct Tracing {
    loan: Option<Loan>,
    executions: usize,
    touched: Arc<OnceLock<Arc<Touched>>>,
}

impl Tracing {
    pub fn new(
        shadow: &Shadow,
        runtime: &Runtime,
        script: &Script,
        recording: &mut Recording,
    ) -> Self {
        let loan = shadow.logs.borrow(runtime, script.traced.len() as u32);
        loan.iter()
            .for_each(|loan| recording.set_access_log(loan.address(), loan.tag));
        Self {
            loan,
            executions: 0,
            touched: Arc::default(),
        }
    }

    /// Gives the place where what it touched will be.
    pub fn add_execution(&mut self) -> Arc<OnceLock<Arc<Touched>>> {
        self.executions += 1;
        if self.executions > MOST_TOGETHER {
            self.touched
                .get_or_init(|| Arc::new(Touched::lost(Loss::Simultaneous)));
        }
        Arc::clone(&self.touched)
    }

    /// Call it once none is pending.
    pub fn finish(self, state: &State, recorded: (&Script, &Log), recording: &mut Recording) {
        recording.set_access_log(0, 0);
        let read = |loan| resolve::read(state, recorded, loan, self.executions);
        self.touched.get_or_init(|| {
            Arc::new(
                self.loan
                    .as_ref()
                    .map_or_else(|| Touched::lost(Loss::Memory), read),
            )
        });
    }
}
