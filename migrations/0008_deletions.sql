-- No object has been deleted since this version. NULL means `version` itself. A member that has loaded it need not read
-- every object's id to find out which are gone.
ALTER TABLE catalog ADD deletion_version bigint;
