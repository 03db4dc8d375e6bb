use std::fmt;

use longhaul_engine::Problem;

pub(super) const NAME_RULE: &str = "must be 1 to 80 letters, digits, underscores, periods or \
    hyphens, start with a letter or digit, and not end with a period or hyphen";

/// An interface's resource id. Its parts end up in a URL, so `problems` must be empty first.
pub(super) struct InterfaceId<'a> {
    pub subscription: &'a str,
    pub group: &'a str,
    pub name: &'a str,
}

impl<'a> InterfaceId<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let segments: Vec<&str> = text.split('/').collect();
        let ["", _, subscription, _, group, _, _, _, name] = segments[..] else { return None };
        let id = Self { subscription, group, name };
        (id.problems().is_empty() && id.to_string().eq_ignore_ascii_case(text)).then_some(id)
    }

    pub fn problems(&self) -> Vec<Problem> {
        let group_rule = "must be 1 to 90 letters, digits, underscores, periods, hyphens or \
            parentheses, and not end with a period";
        let checks = [
            (is_guid(self.subscription), "SubscriptionId", "must be a GUID"),
            (is_group(self.group), "ResourceGroupName", group_rule),
            (is_name(self.name), "Name", NAME_RULE),
        ];
        let failed = checks.into_iter().filter(|(holds, ..)| !holds);
        failed.map(|(_, field, rule)| Problem::new(field, rule)).collect()
    }
}

impl fmt::Display for InterfaceId<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subscription, group, name } = self;
        write!(
            formatter,
            "/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Network/networkInterfaces/{name}"
        )
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.len() <= 80
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !text.ends_with(['.', '-'])
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter))
}

/// Whether `text` is the resource id of something in this collection, such as `subnets`.
pub(super) fn is_id_in(collection: &str, text: &str) -> bool {
    match text.split('/').collect::<Vec<_>>()[..] {
        ["", root, _, _, _, _, _, .., own, name] => {
            root.eq_ignore_ascii_case("subscriptions")
                && own.eq_ignore_ascii_case(collection)
                && !name.is_empty()
        }
        _ => false,
    }
}

fn is_group(text: &str) -> bool {
    (1..=90).contains(&text.chars().count())
        && !text.ends_with('.')
        && text.chars().all(|letter| letter.is_alphanumeric() || "_.-()".contains(letter))
}

fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-')
}
