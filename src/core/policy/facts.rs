//! What a section's `match` may ask about a program. The flags of `vkpick list` come from here too.

use std::cell::OnceCell;

/// The earliest moment at which a fact can be known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// Before the program starts.
    Launch,
    /// At its first Vulkan call, before any driver is loaded.
    Process,
    /// When it creates a Vulkan instance.
    Instance,
}

/// How a field's value is written, and compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Globs, of which one must match one of the fact's texts.
    Glob,
    /// The same for paths; a glob without a slash is compared with the file name.
    Path,
    /// A table from variables to globs, all of which must hold. The texts are `NAME=VALUE`.
    Variables,
    Flag,
}

/// What a fact describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Program,
    /// What a program shares with the `vkpick` command beside it.
    Surroundings,
}

/// What a field singles out, from the widest to the narrowest. A narrower choice beats a wider one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Focus {
    Everything,
    Machine,
    Kind,
    Engine,
    Program,
}

impl Focus {
    /// That of a `match` with these fields.
    pub fn of(facts: impl Iterator<Item = Fact>) -> Self {
        let narrowest = facts.map(|fact| fact.field().focus).max();
        narrowest.unwrap_or(Self::Everything)
    }
}

pub struct Field {
    pub name: &'static str,
    pub form: Form,
    pub subject: Subject,
    pub known_at: Moment,
    pub focus: Focus,
    pub help: &'static str,
}

macro_rules! fields {
    ($($fact:ident $name:literal $form:ident $subject:ident $moment:ident $focus:ident $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fact { $($fact),* }

        pub const FACTS: &[Fact] = &[$(Fact::$fact),*];

        static FIELDS: [Field; FACTS.len()] =
            [$(Field { name: $name, form: Form::$form, subject: Subject::$subject, known_at: Moment::$moment, focus: Focus::$focus, help: $help }),*];
    };
}

fields! {
    // The name, its `Form`, its `Subject`, the `Moment` when it is known, its `Focus`, and the help.
    Exe "exe" Path Program Launch Program "The program with this file name or path";
    Name "name" Glob Program Instance Program "The program with this Vulkan application name";
    Engine "engine" Glob Program Instance Engine "Programs with this Vulkan engine name, such as DXVK";
    Windowed "windowed" Flag Program Instance Kind "Programs that open windows";
    Args "args" Glob Program Launch Program "Programs with this argument";
    Env "env" Variables Surroundings Launch Program "Programs with this variable";
    Battery "battery" Flag Surroundings Launch Machine "Programs on battery, or on mains if false";
    Library "library" Glob Program Process Engine "Programs that have loaded a library of this file name";
}

impl Fact {
    pub fn field(self) -> &'static Field {
        &FIELDS[self as usize]
    }
}

/// A fact's texts; `None` if it cannot be known. A flag is the one text `true` or `false`.
pub type Answer = Option<Vec<String>>;

/// The facts about one program. Each is found out when a rule first asks for it.
#[derive(Clone)]
pub struct Facts {
    answers: [OnceCell<Answer>; FACTS.len()],
    ask: fn(Fact) -> Answer,
}

/// A program with nothing particular about it, as plain `vkpick list` assumes.
impl Default for Facts {
    fn default() -> Self {
        Self::lazy(|fact| match fact.field().form {
            // Every program has a file name, so `*` matches; no other pattern should.
            Form::Path => Some(vec![char::REPLACEMENT_CHARACTER.into()]),
            Form::Flag => Some(vec![false.to_string()]),
            Form::Glob | Form::Variables => Some(Vec::new()),
        })
    }
}

impl Facts {
    pub fn lazy(ask: fn(Fact) -> Answer) -> Self {
        Self {
            answers: Default::default(),
            ask,
        }
    }

    pub fn with(mut self, fact: Fact, texts: impl IntoIterator<Item = impl ToString>) -> Self {
        self.answers[fact as usize] =
            Some(texts.into_iter().map(|text| text.to_string()).collect()).into();
        self
    }

    /// What can be known at that moment.
    pub fn at(&self, moment: Moment) -> Self {
        let mut known = self.clone();
        for fact in FACTS {
            if fact.field().known_at > moment {
                known.answers[*fact as usize] = None.into();
            }
        }
        known
    }

    /// The facts that were found out so far.
    pub fn found(&self) -> impl Iterator<Item = (Fact, &[String])> {
        FACTS
            .iter()
            .filter_map(|fact| Some((*fact, self.answers[*fact as usize].get()?.as_deref()?)))
    }

    /// The same surroundings, around a program with nothing particular about it.
    pub fn plain(&self) -> Self {
        let mut plain = self.clone();
        for fact in FACTS {
            if fact.field().subject == Subject::Program {
                plain.answers[*fact as usize] = (Self::default().ask)(*fact).into();
            }
        }
        plain
    }

    pub fn get(&self, fact: Fact) -> Option<&[String]> {
        self.answers[fact as usize]
            .get_or_init(|| (self.ask)(fact))
            .as_deref()
    }

    pub fn is(&self, fact: Fact) -> Option<bool> {
        self.get(fact).map(|texts| texts == ["true"])
    }
}

/// Whether an instance extension makes surfaces for a window system.
pub fn is_platform_surface(extension: &str) -> bool {
    extension.ends_with("_surface")
        && !matches!(extension, "VK_KHR_surface" | "VK_EXT_headless_surface")
}
