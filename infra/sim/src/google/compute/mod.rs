//! Compute Engine: instances, their disks and images, and zonal operations. An organisation policy
//! forbids external addresses in projects whose ids start with `private`.

mod changes;
mod disks;
mod error;
mod features;
mod instance;
mod zone;

use http::Method;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use self::error::{Error, require};
use self::zone::Zones;
use super::projects::{as_known, numbered};
use super::wire::{self, put, query, segments};
use crate::json::text;
use crate::service::{Context, MARK_KEY, Refusal, Request, Response, Route, Service};
use crate::{Holding, Mishap, Tampering};

const ROOT: &str = "https://www.googleapis.com/compute/v1/";

#[derive(Default)]
pub(super) struct Compute(Zones);

/// The zone that a request is for.
struct Place {
    project: String,
    zone: String,
}

impl Service for Compute {
    fn route(&self, request: &Request) -> Option<Route> {
        let segments = segments(request);
        let ["compute", "v1", "projects", _, within @ ..] = &segments[..] else { return None };
        let (collection, method) = match (request.method(), within) {
            (&Method::GET, ["global", "images", "family", _]) => ("images", "getFromFamily"),
            (&Method::GET, ["global", "images", _]) => ("images", "get"),
            (&Method::GET, ["zones", _, "operations", _]) => ("zoneOperations", "get"),
            (&Method::GET, ["zones", _]) => ("zones", "get"),
            (&Method::GET, ["zones", _, "disks"]) => ("disks", "list"),
            (&Method::GET, ["zones", _, collection @ ("disks" | "instances"), _]) => {
                (*collection, "get")
            }
            (&Method::POST, ["zones", _, "disks", _, method @ ("resize" | "setLabels")]) => {
                ("disks", *method)
            }
            (&Method::POST, ["zones", _, "instances"]) => ("instances", "insert"),
            (&Method::PUT, ["zones", _, "instances", _]) => ("instances", "update"),
            (&Method::DELETE, ["zones", _, "instances", _]) => ("instances", "delete"),
            (&Method::POST | &Method::PATCH, ["zones", _, "instances", _, method]) => {
                ("instances", *method)
            }
            _ => return None,
        };
        let operation = format!("compute.{collection}.{method}");
        Some(Route { operation, changing: request.method() != Method::GET })
    }

    fn handle(&mut self, route: &Route, request: &Request, context: &mut Context<'_>) -> Response {
        if let Err(error) = wire::authenticate(request) {
            return error.response();
        }
        self.0.advance(context.now);
        match self.answer(route, request, context) {
            Ok(body) => wire::json_response(200, &body),
            Err(error) => error.response(),
        }
    }

    fn refuse(&self, refusal: Refusal) -> Response {
        Error::from(refusal).response()
    }

    fn holdings(&mut self, now: Timestamp) -> Vec<Holding> {
        self.0.advance(now);
        let holdings = self.0.instances.iter().map(|(id, instance)| Holding {
            id: id.clone(),
            serial: text(&instance["id"]).to_owned(),
            mark: instance["labels"][MARK_KEY].as_str().map(str::to_owned),
            exists: true,
            has_final_backup: false,
            facts: instance.clone(),
        });
        holdings.collect()
    }

    fn tamper(&mut self, id: &str, tampering: &Tampering, now: Timestamp) -> bool {
        self.0.advance(now);
        let Some(instance) = self.0.instances.get_mut(id) else { return false };
        match tampering {
            Tampering::Delete => self.0.remove(id),
            Tampering::SetMark(mark) => {
                put(instance, &format!("/labels/{MARK_KEY}"), mark.clone().into())
            }
            Tampering::Set(pointer, value) => put(instance, pointer, value.clone()),
        }
        true
    }
}

impl Compute {
    fn answer(
        &mut self,
        route: &Route,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Result<Value, Error> {
        let segments = segments(request);
        let segment = |index: usize| {
            percent_decode_str(segments.get(index).unwrap_or(&"")).decode_utf8_lossy().into_owned()
        };
        let path = (2..segments.len().min(8)).map(segment).collect::<Vec<_>>().join("/");
        let instances = self.0.instances.keys().map(String::as_str);
        let path = as_known(&path, instances.chain(self.0.disks.paths()));
        let project = path.split('/').nth(1).unwrap_or_default().to_owned();
        let place = Place { project, zone: segment(5) };
        match route.operation.as_str() {
            "compute.images.get" | "compute.images.getFromFamily" => disks::image(&path),
            "compute.zoneOperations.get" => self.0.operation(&numbered(&path)),
            "compute.zones.get" => {
                Ok(json!({ "name": place.zone, "selfLink": link(&path), "status": "UP" }))
            }
            "compute.disks.get" => self.0.disks.shown(&path),
            "compute.disks.list" => {
                Ok(self.0.disks.page(&place, &query(request, "pageToken").unwrap_or_default()))
            }
            "compute.instances.get" => {
                let mut instance = instance::shown(self.0.instance(&path)?);
                if context.mishap == Some(Mishap::UnknownStatus) {
                    instance["status"] = "REBALANCING".into();
                }
                Ok(instance)
            }
            operation => {
                let method = operation.rsplit('.').next().unwrap_or_default();
                self.0.start(method, &place, &path, request, context)
            }
        }
    }
}

impl Place {
    fn path(&self) -> String {
        format!("projects/{}/zones/{}", self.project, self.zone)
    }

    fn instance(&self, name: &str) -> String {
        format!("{}/instances/{name}", self.path())
    }

    /// The URL for a URL or partial path. The API takes no bare names.
    fn expand(&self, reference: &str) -> Result<String, Error> {
        let path = path_of(reference);
        match path.split('/').next() {
            Some("projects") => {
                // Links come back with the project's id.
                let own = format!("projects/{}/", self.project);
                Ok(link(&path.replacen(&numbered(&own), &own, 1)))
            }
            Some("global" | "regions" | "zones") => {
                Ok(link(&format!("projects/{}/{path}", self.project)))
            }
            _ => Err(Error::invalid(format!("Invalid value '{reference}'. The URL is malformed."))),
        }
    }

    fn link_to(&self, collection: &str, reference: &Value) -> Result<String, Error> {
        let link = self.expand(text(reference))?;
        let here = format!("/zones/{}/{collection}/", self.zone);
        require(link.contains(&here), &format!("'{link}' is not among this zone's {collection}."))?;
        Ok(link)
    }
}

fn link(path: &str) -> String {
    format!("{ROOT}{path}")
}

fn path_of(link: &str) -> &str {
    link.strip_prefix(ROOT).unwrap_or(link)
}

/// Some calls have no body.
fn body(request: &Request) -> Result<Value, Error> {
    if request.body().is_empty() {
        return Ok(Map::new().into());
    }
    wire::body(request, &[]).map_err(|error| Error::new(400, "parseError", error.message()))
}
