fn main() -> std::process::ExitCode {
    ymem_config_cli::main()
}
