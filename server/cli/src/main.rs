fn main() -> std::process::ExitCode {
    // The console needs the MCP client snippets from `config-cli`. That crate depends on `cli`, so they
    // are passed in here.
    ymem_cli::main(ymem_config_cli::snippets)
}
