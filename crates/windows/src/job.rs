//! Counts this process's descendants.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// A job object that holds this process and all that it starts. It limits nothing.
pub struct Job(OwnedHandle);

impl Job {
    /// Puts this process in a new job.
    pub fn enter() -> Option<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // Without this, a program that asks for a child outside any job gets no child.
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        // SAFETY: the new handle is ours alone, and the limits have the type and size that are given.
        unsafe {
            let job = HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null()));
            let job = OwnedHandle::try_from(job).ok()?;
            let entered = SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            ) != 0
                && AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()) != 0;
            entered.then_some(Self(job))
        }
    }

    /// Whether any process but this one is in it.
    pub fn has_others(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        // SAFETY: the counts have the type and size that are given. A failure leaves them zero.
        unsafe {
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                JobObjectBasicAccountingInformation,
                (&raw mut counts).cast(),
                size_of_val(&counts) as u32,
                ptr::null_mut(),
            );
        }
        counts.ActiveProcesses > 1
    }
}
