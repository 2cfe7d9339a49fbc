pub fn moved(message: Value<'_>) -> Result<Option<Replacement<'_>>> {
    let changes = vec![Change::Set(column("queu"), message.get("to")?)];
    Ok(Some(Replacement { tenant: message.get("team")?, rows: Vec::new(), changes, retires: Vec::new() }))
}
