//! Keeps a server on Windows apart from the console and the pipes of whatever started it.
#![allow(unsafe_code)]

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    FreeConsole, GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};

const STREAMS: [u32; 3] = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE];

/// Windows gives a child this process's streams even if it has others of its own. A server that this process starts
/// would then hold them open, and a script that reads this process's output would wait until that server ends.
pub fn keep_streams_from_children() {
    for stream in STREAMS {
        // SAFETY: neither call takes a pointer, and an invalid handle only makes the second fail.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Windows ends every process of a console that is closed, and a logon task gets one.
pub fn leave() {
    // SAFETY: no call takes a pointer. With null handles, later writes to the streams are dropped.
    unsafe {
        FreeConsole();
        for stream in STREAMS {
            SetStdHandle(stream, std::ptr::null_mut());
        }
    }
}
