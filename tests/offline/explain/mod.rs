//! Hiera, classification and Terraform, on fleets that each test describes.

mod checkout;
mod classes;
mod console;
mod fuzz;
mod impact;
mod lookup;
mod real_sites;
mod site;
mod terraform;
