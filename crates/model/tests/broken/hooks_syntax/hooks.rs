pub fn browser(agent: &str) -> &str {
    agent agent
}
