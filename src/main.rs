fn main() -> std::process::ExitCode {
    pupdeck::cli::main()
}
