"""Marketplace: releases, and installing them."""
