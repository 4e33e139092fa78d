//! Admits the partner queue manager of a message channel, and decides which user its messages are put as.

use std::net::IpAddr;

use mqsc::Attr;
use mqsc::access::{Authority, Caller, QMGR_PROFILE, Resource, UserSource, quoted};
use mqtls::CertificateNames;
use qcatalog::{Catalog, Object};
use qstore::MqError;

use super::admission::is_open_to;
use super::principal::Privilege;
use super::{Denial, Principal, Security, channel_rules, sanitized};

/// What is known of the other end of a message channel.
pub(crate) struct Partner<'a> {
    /// The queue manager name that the partner claims, unchecked.
    pub name: &'a str,
    pub address: IpAddr,
    pub certificate: Option<&'a CertificateNames>,
    /// Whether the partner opened the connection. Channel authentication records apply only then.
    pub is_caller: bool,
}

/// Applies CHLAUTH, MCAUSER and the authority to connect, in that order.
pub(crate) fn admit_partner(
    security: &Security,
    catalog: &Catalog,
    channel: &Object,
    partner: &Partner<'_>,
) -> Result<Principal, MqError> {
    let (name, address) = (sanitized(partner.name), partner.address.to_canonical());
    let who = format!("queue manager {name:?} at {address}");
    let refuse = |denial: Denial| denial.report(&who, format_args!("use channel {}", channel.name));

    let CertificateNames { subject, issuer } = partner.certificate.cloned().unwrap_or_default();
    let caller = Caller { address, user: None, queue_manager: Some(name), subject, issuer };
    let has_rules = partner.is_caller && channel_rules::are_enabled(catalog, &security.store.member);
    let rule =
        if has_rules { channel_rules::map(&catalog.access, &channel.name, &caller).map_err(refuse)? } else { None };
    let user = match rule.map(|rule| &rule.source) {
        Some(UserSource::Map(user)) => user.as_str(),
        _ => channel.attrs.text(Attr::Mcauser),
    };
    let privilege = match user {
        "" if is_open_to(security, catalog, address).map_err(refuse)? => Privilege::Guest,
        "" => {
            let (name, kind) = (quoted(&channel.name), channel.kind.code());
            let remedy = format!("ALTER CHANNEL({name}) CHLTYPE({kind}) MCAUSER('user'), or map it with SET CHLAUTH");
            return Err(refuse(Denial::new("neither MCAUSER nor a rule gives it a user", remedy)));
        }
        _ => Privilege::User,
    };
    let principal =
        Principal { user: user.to_owned(), privilege, origin: format!("{who} on channel {}", channel.name) };
    principal.require(catalog, Resource::QMgr, QMGR_PROFILE, Authority::CONNECT)?;
    Ok(principal)
}
