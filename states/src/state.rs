//! The eight states, their two superstates, and the transitions between them.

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

/// Whose handler made a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    State(State),
    Group(StateGroup),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    pub from: Source,
    pub to: State,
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
