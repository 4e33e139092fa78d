//! Migrates the running state of format level 1, which stored it in hidden attributes of the definitions.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::RunningState;
use crate::Object;

impl RunningState {
    /// Adds the state that is in an object's attributes. Returns the object without it, if it had any.
    pub fn take_from_level_1(&mut self, object: &Object) -> Option<Object> {
        let mut attrs = object.attrs.clone();
        self.channel_controls.extend(parse_each(attrs.take_unknown("CHLORDERS")));
        self.stopped_channels.extend(parse_each::<u64>(attrs.take_unknown("STOPCHL")));
        if attrs.take_unknown("TRIGOWED") == Some(Value::Bool(true)) {
            self.triggers_owed.insert(object.id);
        }
        (attrs != object.attrs).then(|| object.with_attrs(attrs))
    }
}

/// The values in a list attribute whose items are JSON texts.
fn parse_each<T: DeserializeOwned>(list: Option<Value>) -> Vec<T> {
    let texts = list.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    texts.filter_map(|text| serde_json::from_str(text).ok()).collect()
}

#[cfg(test)]
mod tests {
    use mqsc::{Disposition, ObjectType};
    use serde_json::json;

    use super::*;

    #[test]
    fn each_hidden_attribute_moves_once_and_the_others_stay() {
        let order = json!({ "format": 1, "channel": "C", "object": 5, "state": "stopped", "halt": { "version": 3 } });
        let stored =
            json!({ "CHLORDERS": [order.to_string()], "STOPCHL": ["7", "8"], "TRIGOWED": true, "MAXUMSGS": 9 });
        let object =
            Object::new(ObjectType::QMgr, "G".into(), Disposition::Group, serde_json::from_value(stored).unwrap());

        let mut state = RunningState::default();
        let migrated = state.take_from_level_1(&object).unwrap();
        assert_eq!(json!(migrated.attrs), json!({ "MAXUMSGS": 9 }));
        assert_eq!(state.take_from_level_1(&migrated), None);
        assert_eq!((state.stopped_channels, state.triggers_owed), ([7, 8].into(), [object.id].into()));
        let [control] = &state.channel_controls[..] else { panic!("{:?}", state.channel_controls) };
        assert_eq!((control.state, control.stop.as_ref().unwrap().version), (crate::DesiredState::Stopped, 3));
    }
}
