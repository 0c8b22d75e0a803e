//! Which machines should exist, from Terraform or OpenTofu state.
