//! The commands that operate structures and their data sets, as opposed to defining them.

use crate::Pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StructureAction {
    /// BACKUP CFSTRUCT.
    Backup {
        name: Pattern,
        /// EXCLINT, in seconds.
        exclusion: Option<i64>,
    },
    /// RECOVER CFSTRUCT.
    Recover {
        names: Vec<String>,
        /// Whether they come back empty.
        purge: bool,
    },
    /// RESET CFSTRUCT ACTION(FAIL).
    Fail { name: String },
    /// A change to some data sets of one structure.
    DataSet {
        /// The members whose data sets they are.
        owner: Pattern,
        structure: String,
        change: DataSetChange,
    },
}

/// A change to a data set. A field is `None` where the command leaves it as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataSetChange {
    /// ALTER SMDS. `Some(None)` is DEFAULT, which is the structure's value.
    Alter {
        /// DSBUFS.
        buffers: Option<Option<i64>>,
        /// DSEXPAND.
        expands: Option<Option<bool>>,
    },
    /// RESET SMDS.
    Reset {
        /// Whether ACCESS is DISABLED, or else ENABLED.
        disabled: Option<bool>,
        /// Whether STATUS is FAILED, or else RECOVERED.
        failed: Option<bool>,
    },
    /// START SMDSCONN.
    Start,
    /// STOP SMDSCONN.
    Stop,
}

impl StructureAction {
    /// The structure or structures that it names.
    pub fn structures(&self) -> String {
        match self {
            Self::Backup { name: Pattern(name), .. } | Self::Fail { name } | Self::DataSet { structure: name, .. } => {
                name.clone()
            }
            Self::Recover { names, .. } => names.join(","),
        }
    }
}
