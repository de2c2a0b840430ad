use anyhow::Result;
pub fn run(_: &super::Bench, _: &[crate::contender::Contender]) -> Result<()> {
    Ok(())
}
