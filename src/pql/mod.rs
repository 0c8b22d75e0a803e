//! The Puppet Query Language: parser, printer, schema, scopes and the filter builder's model.
