"""CHAID: the estimators, the merging of levels, and the choice by significance."""
