//! How a table of the settings file is declared.

/// Declares a table of the settings file, with each key's default beside it.
macro_rules! table {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty = $default:expr),* $(,)? }) => {
        #[derive(Clone, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$meta])* pub(crate) $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $crate::settings::variables::Table for $name {
            const KEYS: &[&str] = &[$(stringify!($field)),*];

            fn take(&mut self, key: &str, other: Self) {
                match key {
                    $(stringify!($field) => self.$field = other.$field,)*
                    _ => {}
                }
            }
        }
    };
}

pub(super) use table;
