painted: by the group
