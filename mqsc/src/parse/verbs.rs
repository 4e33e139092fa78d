//! Every command that IBM MQ has, whether or not OpenQSG supports it.

use super::form::Form;

/// A verb, its synonym, and every object type that IBM MQ gives it on any platform.
pub(super) struct Verb {
    pub keyword: &'static str,
    pub synonym: &'static str,
    objects: &'static str,
}

const fn verb(keyword: &'static str, synonym: &'static str, objects: &'static str) -> Verb {
    Verb { keyword, synonym, objects }
}

pub(super) const VERBS: &[Verb] = &[
    verb(
        "ALTER",
        "ALT",
        "AUTHINFO BUFFPOOL CFSTRUCT CHANNEL COMMINFO LISTENER NAMELIST PROCESS PSID QALIAS QLOCAL QMGR QMODEL QREMOTE \
         SECURITY SERVICE SMDS STGCLASS SUB TOPIC TRACE",
    ),
    verb("ARCHIVE", "ARC", "LOG"),
    verb("BACKUP", "", "CFSTRUCT"),
    verb("CLEAR", "", "QLOCAL TOPICSTR"),
    verb(
        "DEFINE",
        "DEF",
        "AUTHINFO BUFFPOOL CFSTRUCT CHANNEL COMMINFO LISTENER LOG MAXSMSGS NAMELIST PROCESS PSID QALIAS QLOCAL QMODEL \
         QREMOTE SERVICE STGCLASS SUB TOPIC",
    ),
    verb(
        "DELETE",
        "",
        "AUTHINFO AUTHREC BUFFPOOL CFSTRUCT CHANNEL CHSTATUS COMMINFO LISTENER NAMELIST POLICY PROCESS PSID QALIAS \
         QLOCAL QMODEL QREMOTE SERVICE STGCLASS SUB TOPIC",
    ),
    verb(
        "DISPLAY",
        "DIS",
        "APSTATUS ARCHIVE AUTHINFO AUTHREC AUTHSERV BUFFPOOL CFSTATUS CFSTRUCT CHANNEL CHINIT CHLAUTH CHSTATUS CLUSQMGR \
         CMDSERV COMMINFO CONN DEFINITIONS ENTAUTH GROUP LISTENER LOG LSSTATUS MAXSMSGS NAMELIST POLICY PROCESS PSID \
         PUBSUB QALIAS QCLUSTER QLOCAL QMGR QMODEL QMSTATUS QREMOTE QSTATUS QUEUE SBSTATUS SECURITY SERVICE SMDS \
         SMDSCONN STGCLASS SUB SVSTATUS SYSTEM TCLUSTER THREAD TOPIC TPSTATUS TRACE USAGE",
    ),
    verb("MOVE", "", "QLOCAL"),
    verb("PING", "", "CHANNEL QMGR"),
    verb("PURGE", "", "CHANNEL"),
    verb("RECOVER", "REC", "BSDS CFSTRUCT"),
    verb("REFRESH", "REF", "CLUSTER QMGR SECURITY"),
    verb("RESET", "", "CFSTRUCT CHANNEL CLUSTER QMGR QSTATS SMDS TPIPE"),
    verb("RESOLVE", "RES", "CHANNEL INDOUBT"),
    verb("RESUME", "", "QMGR"),
    verb("RVERIFY", "REV", "SECURITY"),
    verb("SET", "", "ARCHIVE AUTHREC CHLAUTH LOG POLICY SYSTEM"),
    verb("START", "STA", "CHANNEL CHINIT CMDSERV LISTENER QMGR SERVICE SMDSCONN TRACE"),
    verb("STOP", "", "CHANNEL CHINIT CMDSERV CONN LISTENER QMGR SERVICE SMDSCONN TRACE"),
    verb("SUSPEND", "", "QMGR"),
];

const OBJECT_SYNONYMS: &[(&str, &str)] = &[
    ("ARC", "ARCHIVE"),
    ("BP", "BUFFPOOL"),
    ("CHI", "CHINIT"),
    ("CHL", "CHANNEL"),
    ("CHS", "CHSTATUS"),
    ("CS", "CMDSERV"),
    ("DQM", "CHINIT"),
    ("IND", "INDOUBT"),
    ("LSTR", "LISTENER"),
    ("MAXSM", "MAXSMSGS"),
    ("NL", "NAMELIST"),
    ("PRO", "PROCESS"),
    ("Q", "QUEUE"),
    ("QA", "QALIAS"),
    ("QC", "QCLUSTER"),
    ("QL", "QLOCAL"),
    ("QM", "QMODEL"),
    ("QR", "QREMOTE"),
    ("QS", "QSTATUS"),
    ("SEC", "SECURITY"),
    ("STC", "STGCLASS"),
    ("THD", "THREAD"),
    ("TPS", "TPSTATUS"),
];

impl Verb {
    pub fn named(word: &str) -> Option<&'static Self> {
        VERBS.iter().find(|verb| verb.keyword == word || verb.synonym == word)
    }

    pub fn objects(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.objects.split_whitespace()
    }

    /// The full keyword of an object type that this verb takes.
    pub fn object(&self, word: &str) -> Option<&'static str> {
        let word = OBJECT_SYNONYMS.iter().find(|(synonym, _)| *synonym == word).map_or(word, |(_, full)| full);
        self.objects().find(|object| *object == word)
    }

    /// The object types for which this verb is supported.
    pub fn supported_objects(&self) -> impl Iterator<Item = &'static str> + use<> {
        let verb = self.keyword;
        self.objects().filter(move |object| Form::of(verb, object).is_some())
    }
}
