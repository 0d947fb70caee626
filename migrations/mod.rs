//! The database schema, for SQLite and PostgreSQL. A released migration is never edited.

mod m001_catalogue;

use sea_orm_migration::{MigrationTrait, MigratorTrait};

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m001_catalogue::Migration)]
    }
}
