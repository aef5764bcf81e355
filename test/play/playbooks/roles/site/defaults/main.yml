shared: site-default
layer: role-default
title: default title
