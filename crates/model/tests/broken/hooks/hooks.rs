pub fn browser(agent: &str) -> &str {
    agent
}

fn platform(agent: &str) -> &str {
    agent
}

pub fn lower(text: &str) -> &str {
    text
}

pub async fn country(address: &str) -> &str {
    address
}
