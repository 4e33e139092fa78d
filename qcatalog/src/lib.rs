//! The group's definitions at one version: objects, users, and CHLAUTH and authority records. Beside them is its
//! running state, which commands and events switch. It does no I/O.

mod access;
mod authority;
mod catalog;
pub mod channels;
mod object;
mod page_sets;
mod queue;
mod running_state;
mod structure;

pub use access::{ADMINISTRATORS_GROUP, Access, Rule, Stored};
pub use authority::AuthorityTarget;
pub use catalog::{COMMAND_QUEUE, Catalog, DEFAULT_STRUCTURE_STEM, REPLY_MODEL, is_default_structure};
pub use object::Object;
pub use page_sets::DEFAULT_PAGE_SET;
pub use queue::{DefinitionType, EventSwitches, IndexType, PropertyControl, QueueDefinition, TriggerType};
pub use running_state::{ChannelControl, ChannelControls, DesiredState, RunningState, StopRequest};
pub use structure::{OffloadRule, StructureDefinition};
