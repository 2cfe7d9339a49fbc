kind: mixin
name: quoted
description: "never closed
