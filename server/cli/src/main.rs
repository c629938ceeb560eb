fn main() -> std::process::ExitCode {
    ymem_cli::main()
}
