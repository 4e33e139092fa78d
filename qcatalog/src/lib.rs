//! The group's definitions at one version: objects, users, and CHLAUTH and authority records. It does no I/O.

mod access;
mod authority;
mod catalog;
pub mod channels;
mod logouts;
mod object;
pub mod orders;
mod page_sets;
mod queue;

pub use access::{ADMINISTRATORS_GROUP, Access, Rule, Stored};
pub use authority::AuthorityTarget;
pub use catalog::{COMMAND_QUEUE, Catalog, DEFAULT_STRUCTURE_STEM, REPLY_MODEL, is_default_structure};
pub use logouts::Logouts;
pub use object::Object;
pub use page_sets::DEFAULT_PAGE_SET;
pub use queue::{DefinitionType, IndexType, PropertyControl, QueueDefinition, TriggerType};
