//! The process that this code is in.

use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::ptr;

use windows_sys::Win32::Security::{
    GetSidSubAuthority, GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_MANDATORY_LABEL,
    TOKEN_QUERY, TokenIntegrityLevel,
};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemServices::SECURITY_MANDATORY_MEDIUM_RID;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// Whether its integrity level is above medium. The Vulkan loader then trusts neither the variables
/// that name folders nor the user's part of the registry.
pub fn is_elevated() -> bool {
    #[repr(C)]
    struct Label(TOKEN_MANDATORY_LABEL, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let mut label = Label(Default::default(), [0; SECURITY_MAX_SID_SIZE as usize]);
    let (size, mut token, mut used) = (size_of_val(&label) as u32, ptr::null_mut(), 0);
    // SAFETY: the token is ours to close. The label has room for the SID that it points at, and the
    // SID of an integrity level has one subauthority.
    unsafe {
        if OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) == 0 {
            return false;
        }
        let _owned = OwnedHandle::from_raw_handle(token);
        GetTokenInformation(
            token,
            TokenIntegrityLevel,
            (&raw mut label).cast(),
            size,
            &mut used,
        ) != 0
            && *GetSidSubAuthority(label.0.Label.Sid, 0) > SECURITY_MANDATORY_MEDIUM_RID as u32
    }
}

/// Keeps Ctrl+C and Ctrl+Break from ending this process. Its children do not inherit that.
pub fn outlast_ctrl_c() {
    extern "system" fn is_handled(event: u32) -> i32 {
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler touches nothing, so any thread may call it.
    unsafe { SetConsoleCtrlHandler(Some(is_handled), 1) };
}

/// Keeps the DLL that holds this code loaded until the process ends.
pub fn pin_library() {
    static INSIDE: u16 = 0;
    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    // SAFETY: with these flags the name is any address in the module, and is not read.
    unsafe { GetModuleHandleExW(flags, &INSIDE, &mut ptr::null_mut()) };
}
