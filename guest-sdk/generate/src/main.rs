fn main() -> Result<(), plan_generate::Error> {
    for (path, content) in plan_generate::files()? {
        let path = plan_generate::repository().join(path);
        // An untouched file keeps its time, and so rebuilds nothing.
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&content) {
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            std::fs::write(path, content)?;
        }
    }
    Ok(())
}
