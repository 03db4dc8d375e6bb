//! Google's resource names, and the several ways to write one.

use std::sync::LazyLock;

use longhaul_engine::CloudError;
use regex_lite::Regex;

/// A project id, perhaps under a domain, or a project number.
pub const PROJECT: &str = "^([a-z0-9][a-z0-9.-]{0,62}:)?[a-z0-9][a-z0-9-]{0,29}$";
pub const PROJECT_RULE: &str = "be a project id or number";
/// A region, zone or resource name. It may become part of a URL's path or host.
pub const WORD: &str = "^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$";
pub const WORD_RULE: &str =
    "be up to 63 lowercase letters, digits and inner hyphens, starting with a letter";

/// A resource's place, such as `projects/PROJECT/regions/LOCATION/clusters/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub project: String,
    pub location: String,
    pub name: String,
}

/// The fixed words in one kind's names.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    /// `regions`, `zones` or `locations`.
    pub scope: &'static str,
    pub plural: &'static str,
}

impl Collection {
    pub fn id(self, project: &str, location: &str, name: &str) -> String {
        format!("projects/{project}/{}/{location}/{}/{name}", self.scope, self.plural)
    }

    /// Reads a full name or link, `PROJECT/LOCATION/NAME`, or with a default project `LOCATION/NAME`.
    pub fn parse(self, text: &str, default_project: Option<&str>) -> Option<Name> {
        static PATTERNS: LazyLock<[Option<Regex>; 2]> =
            LazyLock::new(|| [PROJECT, WORD].map(|pattern| Regex::new(pattern).ok()));
        let (project, location, name) = match relative(text).split('/').collect::<Vec<_>>()[..] {
            ["projects", project, scope, location, plural, name]
                if (scope, plural) == (self.scope, self.plural) =>
            {
                (project, location, name)
            }
            [project, location, name] => (project, location, name),
            [location, name] => (default_project?, location, name),
            _ => return None,
        };
        let [Some(projects), Some(words)] = &*PATTERNS else { return None };
        (projects.is_match(project) && words.is_match(location) && words.is_match(name))
            .then(|| Name { project: project.into(), location: location.into(), name: name.into() })
    }

    /// The physical id that `text` stands for.
    pub fn canonical(self, text: &str, default_project: Option<&str>) -> Option<String> {
        let Name { project, location, name } = self.parse(text, default_project)?;
        Some(self.id(&project, &location, &name))
    }

    /// The parts of a physical id, for a call.
    pub fn locate(self, id: &str) -> Result<Name, CloudError> {
        self.parse(id, None).ok_or_else(|| {
            let form = self.id("PROJECT", "LOCATION", "NAME");
            CloudError::rejected(format!("the id must have the form {form}"))
        })
    }
}

/// A link without its host and API version.
pub fn relative(link: &str) -> &str {
    let is_link = link.starts_with("https://") || link.starts_with("//");
    link.find("/projects/").filter(|_| is_link).map_or(link, |start| &link[start + 1..])
}

pub fn last_segment(link: &str) -> &str {
    link.rsplit('/').next().unwrap_or(link)
}

/// The name that follows `collection` in a path or link, such as its zone after `zones`.
pub fn part<'a>(link: &'a str, collection: &str) -> Option<&'a str> {
    relative(link).split('/').skip_while(|segment| *segment != collection).nth(1)
}

pub fn region_of(zone: &str) -> &str {
    zone.rsplit_once('-').map_or("", |(region, _)| region)
}

pub fn is_project_number(project: &str) -> bool {
    project.parse::<u64>().is_ok()
}

/// For the projects in two names that are otherwise equal. No API that Longhaul may call turns a
/// number into an id, and to take them for two projects could replace a resource for nothing.
pub fn may_be_one_project(one: &str, other: &str) -> bool {
    one == other || is_project_number(one) != is_project_number(other)
}

/// Whether a bare name, partial path or link can name the same thing as another.
pub fn same_resource(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|link| {
        let segments = without_key_version(relative(link)).rsplit('/');
        segments.collect::<Vec<_>>()
    });
    one.iter().zip(&other).enumerate().all(|(index, pair)| match pair {
        (&("regions" | "locations"), &("regions" | "locations")) => true,
        (mine, theirs) if index > 0 && one.get(index + 1) == Some(&"projects") => {
            may_be_one_project(mine, theirs)
        }
        (mine, theirs) => mine == theirs,
    })
}

/// Compute Engine adds the version in use to the name of a KMS key.
pub fn without_key_version(key: &str) -> &str {
    key.split_once("/cryptoKeyVersions/").map_or(key, |(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLUSTERS: Collection = Collection { scope: "regions", plural: "clusters" };
    const ID: &str = "projects/acme/regions/us-east1/clusters/etl";

    #[test]
    fn every_form_of_a_name_gives_the_same_id() {
        let link = format!("https://dataproc.googleapis.com/v1/{ID}");
        for text in [ID, &link, "acme/us-east1/etl", "us-east1/etl"] {
            assert_eq!(CLUSTERS.canonical(text, Some("acme")).as_deref(), Some(ID), "{text}");
        }
        assert_eq!(CLUSTERS.canonical("us-east1/etl", None), None);
    }

    #[test]
    fn text_that_would_alter_a_url_is_not_a_name() {
        for text in
            ["acme/us-east1/..", "acme/example.com#/etl", "../us-east1/etl", "a/b/c?d", "a/b/c\n"]
        {
            assert_eq!(CLUSTERS.parse(text, Some("acme")), None, "{text}");
        }
    }

    #[test]
    fn a_short_name_matches_its_link_but_not_another_project_s() {
        let link = "https://www.googleapis.com/compute/v1/projects/acme/global/networks/main";
        assert!(same_resource("main", link));
        assert!(same_resource("projects/acme/global/networks/main", link));
        assert!(!same_resource("projects/other/global/networks/main", link));
        assert!(!same_resource("ain", link));
        assert!(same_resource("projects/123/global/networks/main", link));
        assert!(!same_resource("projects/123/global/networks/back", link));
        assert!(!same_resource("projects/1/global/networks/a", "projects/2/global/networks/a"));
    }
}
