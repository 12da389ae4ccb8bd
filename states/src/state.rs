//! The names of the eight states, of their two superstates and of the steps of Draining.

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
pub enum State {
    #[default]
    Pending,
    Ready,
    RollingUpdate,
    Draining,
    Recreating,
    VersionResolutionPending,
    Failed,
    Paused,
}

/// The superstates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumIter)]
pub enum StateGroup {
    Active,
    Halted,
}

/// The steps of a full stop, in their order. The runbook quotes these comments.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumIter, strum::EnumMessage,
)]
pub enum Step {
    /// Every pod must be reachable. After a scale-up from zero, the database is asked whether the old version may start.
    Beginning,
    /// With `restoreFrom` or a rollback: the backup is loaded beside the live tables.
    CheckingRestore,
    /// Unless `preflight` is false: the new image is pulled and built.
    Building,
    /// With a backup: its image, destination and login are tried.
    CheckingBackup,
    /// With `rehearsal`: the new version migrates a copy of the database, and serves its realms.
    Rehearsing,
    /// With `window`: the stop waits for it, in the state Pending.
    WaitingForWindow,
    /// With a backup: a large PostgreSQL database is copied.
    CopyingDatabase,
    /// Unless `preflight` is false: the database is asked for its version, and for other servers.
    CheckingDatabase,
    /// Unless `holdRequests` is false: the pod starts that keeps requests waiting.
    HoldingRequests,
    /// Every server is stopped.
    Stopping,
    /// With a backup: the database is backed up, or what has changed since the copy.
    BackingUp,
    /// With `restoreFrom` or a rollback: the backup's tables take the place of the live ones.
    Restoring,
    /// If the operator is locked out of an embedded database: a temporary admin is made.
    RecoveringAccess,
}

impl Step {
    /// Whether the old version may still serve in this step.
    pub fn is_before_the_stop(self) -> bool {
        self < Self::Stopping
    }
}

/// Where a transition starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    State(State),
    Step(Step),
    Group(StateGroup),
}

impl Place {
    /// Returns the state that users see, or `None` for a superstate.
    pub fn state(self) -> Option<State> {
        match self {
            Self::State(state) => Some(state),
            Self::Step(Step::WaitingForWindow) => Some(State::Pending),
            Self::Step(_) => Some(State::Draining),
            Self::Group(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    pub from: Place,
    pub to: Place,
    pub because: &'static str,
}

impl State {
    pub fn group(self) -> StateGroup {
        match self {
            Self::VersionResolutionPending | Self::Failed | Self::Paused => StateGroup::Halted,
            _ => StateGroup::Active,
        }
    }
}
