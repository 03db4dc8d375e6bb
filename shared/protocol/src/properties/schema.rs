use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// What a spec accepts, distilled from its JSON schema.
#[derive(Clone, Debug)]
pub struct Schema {
    pub root: Block,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub properties: Vec<Property>,
    pub refused: Vec<Refusal>,
}

/// A name that is known but not accepted.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub name: String,
    pub reason: String,
    /// The cloud sets it, so nothing is lost by leaving it out.
    pub is_output: bool,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
    pub required: bool,
    pub not_empty: bool,
    pub placeholders: Vec<String>,
    /// Text that is no secret, but may be given as a reference to one and is then treated as one.
    pub may_be_reference: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Text {
        min: Option<u64>,
        max: Option<u64>,
        pattern: Option<String>,
        rule: Option<String>,
    },
    Secret,
    Choice(Vec<String>),
    Integer {
        min: i64,
        max: i64,
    },
    Number,
    Boolean,
    List {
        item: Box<Shape>,
        min: Option<u64>,
        max: Option<u64>,
    },
    /// The user's own keys, which are never touched.
    Map {
        value: Box<Shape>,
        max: Option<u64>,
    },
    Block(Block),
    Any,
}

/// Whether two spellings name the same property.
pub fn same_name(left: &str, right: &str) -> bool {
    fold(left).eq(fold(right))
}

pub(super) fn fold(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| *letter != '_').map(|letter| letter.to_ascii_lowercase())
}

impl Schema {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        Self {
            root: Block::from_json(
                settings.into_generator().into_root_schema_for::<T>().as_value(),
            ),
        }
    }
}

impl Block {
    pub fn property(&self, spelling: &str) -> Option<&Property> {
        self.properties
            .iter()
            .find(|property| property.spellings().any(|name| same_name(name, spelling)))
    }

    pub fn refusal(&self, spelling: &str) -> Option<&Refusal> {
        self.refused.iter().find(|refusal| same_name(&refusal.name, spelling))
    }

    fn from_json(schema: &Value) -> Self {
        let required = strings(&schema["required"]);
        let properties = entries(&schema["properties"]).map(|(name, field)| Property {
            name: name.clone(),
            aliases: strings(&field["x-aliases"]),
            description: text(&field["description"]).unwrap_or_default(),
            required: required.contains(name),
            not_empty: field["x-not-empty"] == true,
            placeholders: strings(&field["x-placeholder"]),
            may_be_reference: field["x-may-be-reference"] == true,
            shape: Shape::from_json(field),
        });
        let refused = entries(&schema["x-refused"]).filter_map(|(name, reason)| {
            let reason = text(reason)?;
            Some(Refusal {
                name: name.clone(),
                is_output: reason.starts_with("is an output"),
                reason,
            })
        });
        Self { properties: properties.collect(), refused: refused.collect() }
    }
}

impl Property {
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

impl Shape {
    /// The block that this is, or that it is a list or map of.
    pub fn inner_block(&self) -> Option<&Block> {
        match self {
            Self::Block(block) => Some(block),
            Self::List { item: inner, .. } | Self::Map { value: inner, .. } => inner.inner_block(),
            _ => None,
        }
    }

    fn from_json(schema: &Value) -> Self {
        if schema["x-secret"] == true {
            return Self::Secret;
        }
        let choices = choices(schema);
        if !choices.is_empty() {
            return Self::Choice(choices);
        }
        match strings(&schema["type"]).first().map(String::as_str) {
            Some("string") => Self::Text {
                min: schema["minLength"].as_u64(),
                max: schema["maxLength"].as_u64(),
                pattern: text(&schema["pattern"]),
                rule: text(&schema["x-rule"]),
            },
            Some("integer") => {
                let (lowest, highest) = match schema["format"].as_str() {
                    Some("int32") => (i32::MIN.into(), i32::MAX.into()),
                    Some("uint32") => (0, u32::MAX.into()),
                    _ => (i64::MIN, i64::MAX),
                };
                let (min, max) = (schema["minimum"].as_i64(), schema["maximum"].as_i64());
                Self::Integer { min: min.unwrap_or(lowest), max: max.unwrap_or(highest) }
            }
            Some("number") => Self::Number,
            Some("boolean") => Self::Boolean,
            Some("array") => Self::List {
                item: Box::new(Self::from_json(&schema["items"])),
                min: schema["minItems"].as_u64(),
                max: schema["maxItems"].as_u64(),
            },
            Some("object") if schema["additionalProperties"].is_object() => Self::Map {
                value: Box::new(Self::from_json(&schema["additionalProperties"])),
                max: schema["maxProperties"].as_u64(),
            },
            Some("object") if schema["additionalProperties"] != true => {
                Self::Block(Block::from_json(schema))
            }
            _ => Self::Any,
        }
    }
}

// An enum's variants are spread over alternatives when they have descriptions or it is optional.
fn choices(schema: &Value) -> Vec<String> {
    let alternatives =
        ["oneOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    strings(&schema["enum"])
        .into_iter()
        .chain(text(&schema["const"]))
        .chain(alternatives.flat_map(choices))
        .collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn strings(one_or_many: &Value) -> Vec<String> {
    one_or_many.as_array().into_iter().flatten().chain([one_or_many]).filter_map(text).collect()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
