use longhaul_protocol::explain;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Failure(&'static str, #[source] Option<Box<Failure>>);

#[test]
fn an_explanation_has_each_cause_once() {
    let caused = |text, cause| Failure(text, Some(Box::new(cause)));
    let error = caused("no reply", caused("connect: refused", Failure("refused", None)));
    assert_eq!(explain(&error), "no reply: connect: refused");
}
