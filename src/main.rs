fn main() -> std::process::ExitCode {
    // glibc gives each thread a heap of its own, and memory that one query has freed is then lost to the next.
    // At 100,000 nodes, one shared heap saves over a quarter of the console's memory.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets a limit in the allocator, and no other thread exists yet.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
    pupdeck::cli::main()
}
