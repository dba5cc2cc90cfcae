from corral.agent.skills.registry import Skill

SKILLS: list[Skill] = []
