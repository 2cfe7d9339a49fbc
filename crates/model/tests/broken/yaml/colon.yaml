kind: mixin
name: colon
description: Note: this needs quotes
