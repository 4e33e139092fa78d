//! A standby with addresses of its own, from `[[standby]]`.

use std::net::SocketAddr;

use qclient::Connector;
use tokio::net::TcpStream;

use super::{NEVER_HUNG, reserve_port, standby};
use crate::harness::{Group, TIMEOUT, assert_contains, eventually};

/// The statuses of `/healthz` and `/readyz`.
fn health(http: SocketAddr) -> [u16; 2] {
    let settings = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let agent = settings.timeout_global(Some(TIMEOUT)).build().new_agent();
    ["healthz", "readyz"].map(|route| agent.get(format!("http://{http}/{route}")).call().unwrap().status().as_u16())
}

#[tokio::test]
async fn a_standby_takes_the_free_addresses_and_is_ready_there_once_it_has_taken_over() {
    let ports = [reserve_port(), reserve_port(), reserve_port()];
    let [listen, as_group, http] = ports.each_ref().map(|port| port.local_addr().unwrap());
    let table = format!("[[standby]]\nname = 'QM1'\nlisten = '{listen}'\ngroup_listen = '{as_group}'\nhttp = '{http}'");
    let group = Group::builder().members(1).config(NEVER_HUNG).config(&table).start().await;
    let ccdt = group.qsg(["ccdt"]).ok().await;
    for address in [group.address("QM1"), listen, as_group] {
        assert_contains(&ccdt, &format!("\"port\": {}", address.port()));
    }
    group.qsg(["put", "DEV.QUEUE.1", "QM1", "--persistent"]).stdin("kept").ok().await;

    let (first, heir) = (group.pid("QM1"), standby(&group, "sysplex.toml").await);
    assert_contains(&heir.stdout(), &format!("QM1 on {listen}"));
    assert_eq!(health(http), [200, 503]);
    for address in [listen, as_group] {
        assert!(TcpStream::connect(address).await.is_err(), "a standby has opened {address}");
    }

    assert_contains(&group.qsg(["stop", "QM1", "--switchover"]).ok().await, &format!(", at {listen}"));
    heir.ready().await;
    eventually("it says that it is ready", async || health(http) == [200, 200]).await;
    Connector::new([as_group]).queue_manager(&group.config.group).connect().await.unwrap();
    assert_eq!(group.qsg(["get", "DEV.QUEUE.1", "QM1"]).ok().await, "kept\n");

    // The member's own addresses are now the free ones.
    first.ended().await;
    let next = standby(&group, "sysplex.toml").await;
    assert_contains(&next.stdout(), &format!("QM1 on {}", group.address("QM1")));
}
