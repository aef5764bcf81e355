strength: role-var
