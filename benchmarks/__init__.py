"""Every public call and command, timed on real files beside its best peer."""
