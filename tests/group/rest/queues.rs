//! Version 1's queue resource.

use serde_json::json;

use super::Client;
use crate::harness::Group;

const QUEUES: &str = "v1/admin/qmgr/QM1/queue";

#[tokio::test]
async fn version_1_has_queues() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM1");
    let definition = json!({ "name": "OLD/IN", "storage": { "maximumDepth": 7 }, "general": { "inhibitGet": true } });
    let created = client.json("POST", QUEUES, definition.clone()).expect(201);
    let queue = format!("{QUEUES}/OLD%2FIN");
    assert_eq!(created.header("location").unwrap(), format!("/ibmmq/rest/{queue}"));
    assert_eq!(client.json("POST", &format!("{QUEUES}?noReplace"), definition).error(400)["reasonCode"], 4001);
    client.json("PATCH", &queue, json!({ "extended": { "allowSharedInput": false } })).expect(204);
    client.json("PATCH", &queue, json!({ "extended": { "nothing": 1 } })).error(400);
    client.post_text("v1/messaging/qmgr/QM1/queue/OLD%2FIN/message", "kept").expect(201);

    let wanted =
        "attributes=storage.maximumDepth,general.inhibitGet,extended.allowSharedInput&status=status.currentDepth";
    let expected = json!({ "queue": [{
        "name": "OLD/IN", "type": "local", "storage": { "maximumDepth": 7 }, "general": { "inhibitGet": true },
        "extended": { "allowSharedInput": false }, "status": { "currentDepth": 1 },
    }] });
    assert_eq!(client.get(&format!("{queue}?{wanted}")).json(), expected);
    assert_eq!(
        client.get(&format!("{QUEUES}?type=local&filter=storage.maximumDepth:lessThan:8&{wanted}")).json(),
        expected
    );

    assert_eq!(client.delete(&queue).error(400)["reasonCode"], 2055);
    client.delete(&format!("{queue}?purge")).expect(204);
    client.get(&queue).error(404);
    client.get("v2/admin/qmgr/QM1/queue").error(404);
}
