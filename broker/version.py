"""The product's version. A broker and its members must run the same one."""

VERSION = "0.1.0"
