//! Shared by the test programs, each of which uses only a part.
#![allow(dead_code)]

pub mod background;
pub mod console;
pub mod generated;
pub mod home;
pub mod jobs;
pub mod lab;
pub mod seeded;
pub mod terminal;
pub mod watched;
