from milcore.ui.shell import enter

ws = enter()
