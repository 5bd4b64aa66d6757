"""From runs to drafts of cards."""
