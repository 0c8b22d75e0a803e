//! The only place that knows russh: the client, its pool and the demo's server.
