//! Who may use the API.

mod network;
