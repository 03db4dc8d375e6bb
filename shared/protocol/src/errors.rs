use std::error::Error;
use std::iter::successors;

/// An error, then its source, and so on.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    successors(Some(error), |&cause| cause.source())
}

/// An error's message, followed by those of its causes that add to it.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    let join = |text: String, cause: String| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    };
    causes(error).map(ToString::to_string).reduce(join).unwrap_or_default()
}
